"""`python -m xocean_ml`."""

from xocean_ml.cli import run

if __name__ == "__main__":
    run()
