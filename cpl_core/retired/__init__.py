"""Released names that the product no longer uses, as thin layers over what replaced them. `moved.py` leads here."""
