#include "tree.hh"
static long counted = total += Tree<1, 14>::leaves;
