"""Gas exchange, barite solubility and light."""
