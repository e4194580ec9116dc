"""Which marker is best, and is the difference real?"""
