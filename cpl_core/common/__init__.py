"""What every part needs: errors, limits, folders, and room in memory and on disk."""
