"""MHSA-EC (Liu, Jia, Deng and Qin, Entropy 2022): Wi-Fi CSI fingerprinting by attention."""
