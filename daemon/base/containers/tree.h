/* An intrusive ordered set, whose nodes are embedded in their records. A zeroed tree is empty. Each
 * call takes logarithmic time, whatever the order in which the keys were inserted. */
#pragma once

#include <stdint.h>

struct tree_node {
    struct tree_node *left, *right;
    uint64_t priority;
};

struct tree {
    struct tree_node *root;
};

/* Compares a key with a node's key, as strcmp does. Use one comparison for all calls on a tree. */
typedef int tree_compare(const void *key, const struct tree_node *node);

/* `key` is the node's key, and must not be in the tree yet. */
void tree_insert(struct tree *tree, tree_compare *compare, const void *key, struct tree_node *node);
/* Returns the node that had the key, or NULL. */
struct tree_node *tree_remove(struct tree *tree, tree_compare *compare, const void *key);
/* Removes any one node, for emptying the tree. NULL once it is empty. */
struct tree_node *tree_pop(struct tree *tree);

/* These return the node with the key, its successor and its predecessor; or NULL. */
struct tree_node *tree_find(const struct tree *tree, tree_compare *compare, const void *key);
struct tree_node *tree_after(const struct tree *tree, tree_compare *compare, const void *key);
struct tree_node *tree_before(const struct tree *tree, tree_compare *compare, const void *key);
