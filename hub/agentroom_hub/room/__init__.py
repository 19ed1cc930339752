"""The rules of the room and their SQL, in a package for each area and a module for each noun."""
