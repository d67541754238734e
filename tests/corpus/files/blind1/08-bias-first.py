def compute_model_output(x, b, w):
    """y = b + w x"""
    return b + w * x

def compute_cost(x, y, w, b):
    residual = compute_model_output(x, b, w) - y
    return residual.dot(residual) / (2 * len(x))
