from .wdcnn import WDCNN as Compact
