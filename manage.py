#!/usr/bin/env python3
from reach_site.cli import main

if __name__ == "__main__":
    main()
