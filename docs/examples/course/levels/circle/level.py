MODULE = "circle"
