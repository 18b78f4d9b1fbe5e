// Makes the compiler instantiate a template for every node: about 400 MiB at depth 16.
template <long Node, int Depth> struct Tree {
    static constexpr long leaves =
        Tree<2 * Node, Depth - 1>::leaves + Tree<2 * Node + 1, Depth - 1>::leaves;
};

template <long Node> struct Tree<Node, 0> {
    static constexpr long leaves = 1;
};

extern long total;
