"""What every other package needs: errors, defaults, safe files, tables, pictures, web guards."""
