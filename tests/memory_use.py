import tracemalloc


def peak_bytes(function):
    """Of a second call: the first may load code and make plans."""
    function()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
