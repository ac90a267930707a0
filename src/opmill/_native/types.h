/* The element types of operands. */
#ifndef OPMILL_TYPES_H
#define OPMILL_TYPES_H

enum {
    OM_BOOL,
    OM_INT8, OM_INT16, OM_INT32, OM_INT64,
    OM_UINT8, OM_UINT16, OM_UINT32, OM_UINT64,
    OM_HALF, OM_FLOAT, OM_DOUBLE, OM_LONG_DOUBLE,
    OM_POSITION /* has no memory: an element's address is its value */
};

#endif
