from mine import slope
