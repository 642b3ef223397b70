"""What is particular to each server, as data. Anything else about one is learned by experiment."""
