"""`python -m xocean_ml`."""

from xocean_ml.cli import app

if __name__ == "__main__":
    app(prog_name="xocean-ml")
