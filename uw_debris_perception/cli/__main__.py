"""`python -m uw_debris_perception.cli`."""

from uw_debris_perception.cli import main

if __name__ == "__main__":
    main()
