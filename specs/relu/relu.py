"""relu in PyPTO: one view of the matrix at a time, each cut into vector tiles."""

import pypto


def relu(params, a, b):
    (height, width), tile = params
    rows, columns = a.shape
    for i in pypto.loop(pypto.ceildiv(rows, height)):
        for j in pypto.loop(pypto.ceildiv(columns, width)):
            corner = [i * height, j * width]
            # The last views reach past the matrix.
            inside = [(rows - corner[0]).min(height), (columns - corner[1]).min(width)]
            pypto.set_vec_tile_shapes(*tile)
            view = pypto.view(a, [height, width], corner, valid_shape=inside)
            pypto.assemble(pypto.relu(view), corner, b)
