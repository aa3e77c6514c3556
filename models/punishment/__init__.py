"""Q-learners with peer punishment (Zhao, Zheng, Zhang, Zhang and Chen, arXiv:2401.16073)."""
