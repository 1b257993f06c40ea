// What packing notes about FRAGMENT scaled lines, in one word, so that a multiply can tell whether
// the packed form is accurate enough.
//
// A line's largest is scaled to under 2^15. An element is *tiny* if it is then under TINY, where f16
// has too few bits left for it. That costs it at most 2^-25, and its term of a sum 2^-10. An element
// is *large* from 2^4, so a term of two large ones adds at least 2^8 to |a|@|b|. With 8 such terms for
// each tiny element, the loss is within 8 * 2^-24 of that.
//
// A line's *debt* is 1 for each element that is not large, and 8 more for each tiny one. So two lines
// are safe together if their debts come to no more than their length.

const float LARGE = 16;
const uint TINY_DEBT = 8;

const uint LOSSY = 1u << 31;             // Some element is tiny. The other bits hold the largest debt.
const uint HOPELESS = LOSSY | 1u << 30;  // Some element is NaN or infinite.

// From -126 to 127.
float power_of_two(int exponent)
{
    return intBitsToFloat((exponent + 127) << 23);
}
