"""Does a model hold on new rows, and what replaces it if not?"""
