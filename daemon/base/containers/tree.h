/* An ordered set of nodes that are embedded in their records. A zeroed one is empty. Each call
 * takes time in proportion to the logarithm of their number, in whatever order they came. */
#pragma once

#include <stdint.h>

struct tree_node {
    struct tree_node *left, *right;
    uint64_t priority;
};

struct tree {
    struct tree_node *root;
};

/* Compares a key with a node's own, as strcmp does. All calls on one tree take the same one. */
typedef int tree_compare(const void *key, const struct tree_node *node);

/* The key is the node's own, and must be absent. */
void tree_insert(struct tree *tree, tree_compare *compare, const void *key, struct tree_node *node);
/* Returns the node that had the key, or NULL. */
struct tree_node *tree_remove(struct tree *tree, tree_compare *compare, const void *key);
/* Removes any one node, for emptying the tree. NULL once it is empty. */
struct tree_node *tree_pop(struct tree *tree);

/* The node with the key, the first that is greater and the last that is less; or NULL. */
struct tree_node *tree_find(const struct tree *tree, tree_compare *compare, const void *key);
struct tree_node *tree_after(const struct tree *tree, tree_compare *compare, const void *key);
struct tree_node *tree_before(const struct tree *tree, tree_compare *compare, const void *key);
