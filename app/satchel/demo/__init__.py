"""`satchel demo`: a server, two devices and a link that can be cut, in one process."""
