#include "traces/hdf5/number_type.h"

#include "traces/formats/raw.h"

hid_t number_type_in_memory(enum value_type type)
{
    const hid_t types[] = {
        [VALUE_U8] = H5T_NATIVE_UINT8,   [VALUE_I8] = H5T_NATIVE_INT8,
        [VALUE_U16] = H5T_NATIVE_UINT16, [VALUE_I16] = H5T_NATIVE_INT16,
        [VALUE_U32] = H5T_NATIVE_UINT32, [VALUE_I32] = H5T_NATIVE_INT32,
        [VALUE_U64] = H5T_NATIVE_UINT64, [VALUE_I64] = H5T_NATIVE_INT64,
        [VALUE_F32] = H5T_NATIVE_FLOAT,  [VALUE_F64] = H5T_NATIVE_DOUBLE,
    };
    return types[type];
}

static const char *integer_type_of(hid_t datatype, struct number_type *number)
{
    size_t size = H5Tget_size(datatype);
    size_t precision = H5Tget_precision(datatype);
    int offset = H5Tget_offset(datatype);
    bool is_signed = H5Tget_class(datatype) == H5T_INTEGER && H5Tget_sign(datatype) == H5T_SGN_2;
    if (!value_type_find(is_signed ? 'i' : 'u', size, &number->type) || offset < 0 ||
        precision == 0 || (size_t)offset + precision > 8 * size)
        return "integers of an unusual size";
    number->padded = precision < 8 * size;
    return NULL;
}

/* The library has no name for it. */
static bool is_float16(hid_t datatype)
{
    size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
    H5Tget_fields(datatype, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
    return H5Tget_size(datatype) == 2 && sign == 15 && exponent == 10 && exponent_bits == 5 &&
           mantissa == 0 && mantissa_bits == 10 && H5Tget_ebias(datatype) == 15;
}

static const char *float_type_of(hid_t datatype, struct number_type *number)
{
    if (H5Tequal(datatype, H5T_IEEE_F32LE) > 0 || H5Tequal(datatype, H5T_IEEE_F32BE) > 0)
        number->type = VALUE_F32;
    else if (H5Tequal(datatype, H5T_IEEE_F64LE) > 0 || H5Tequal(datatype, H5T_IEEE_F64BE) > 0)
        number->type = VALUE_F64;
    else if (is_float16(datatype))
        *number = (struct number_type){VALUE_U16, number->swapped, .is_float16 = true};
    else
        return "floats of an unusual format";
    return NULL;
}

static const char *enum_type_of(hid_t datatype, struct number_type *number)
{
    hid_t base = H5Tget_super(datatype);
    const char *other = integer_type_of(base, number);
    if (!other && (number->padded || H5Tget_size(base) != H5Tget_size(datatype)))
        other = "enumerations of an unusual size";
    H5Tclose(base);
    /* h5py's bool. */
    if (number->type == VALUE_I8 && H5Tget_nmembers(datatype) == 2 &&
        H5Tget_member_index(datatype, "TRUE") >= 0)
        number->type = VALUE_U8;
    return other;
}

const char *number_type_of(hid_t datatype, struct number_type *number)
{
    H5T_order_t foreign = HOST_IS_BIG_ENDIAN ? H5T_ORDER_LE : H5T_ORDER_BE;
    *number = (struct number_type){.swapped = H5Tget_order(datatype) == foreign};
    switch (H5Tget_class(datatype)) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
        return integer_type_of(datatype, number);
    case H5T_FLOAT:
        return float_type_of(datatype, number);
    case H5T_ENUM:
        return enum_type_of(datatype, number);
    case H5T_STRING:
        return "text";
    case H5T_COMPOUND:
        return "compound records";
    case H5T_VLEN:
        return "rows of varying length";
    case H5T_ARRAY:
        return "arrays as its elements";
    default:
        return "references or opaque bytes";
    }
}

const char *element_of(hid_t datatype, struct element *element)
{
    *element = (struct element){.is_array = H5Tget_class(datatype) == H5T_ARRAY, .count = 1};
    if (!element->is_array)
        return number_type_of(datatype, &element->number);
    hid_t base = H5Tget_super(datatype);
    const char *other = number_type_of(base, &element->number);
    element->count = H5Tget_size(datatype) / max_u64(H5Tget_size(base), 1);
    H5Tclose(base);
    return other;
}
