#include "tree.hh"
static long counted = total += Tree<1, 16>::leaves;
