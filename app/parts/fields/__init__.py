"""The fields that the forms of several pages share."""
