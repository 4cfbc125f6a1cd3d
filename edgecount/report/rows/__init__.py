"""Finding the blocks and rows that were driven, and putting each fruit in one."""
