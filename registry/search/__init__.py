"""Tool search, in English and Chinese. `catalogues` is the way in."""
