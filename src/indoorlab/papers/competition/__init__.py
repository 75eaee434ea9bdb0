"""The Wisdom of 1,170 Teams (Hu et al., MobiCom 2023): the 2021 indoor location competition."""
