"""Which features bear on the labels, by HSIC."""
