"""What all of a client's streams share: the protocol, the key and the servers."""
