/* A treap: a search tree by key, and a heap by priority. A priority is a hash under the tables'
 * secret seed, so clients cannot choose keys that unbalance it. */
#include "base/containers/tree.h"

#include <stddef.h>

#include "base/containers/table.h"

void tree_insert(struct tree *tree, tree_compare *compare, const void *key, struct tree_node *node)
{
    uintptr_t address = (uintptr_t)node;
    node->priority = table_hash(&address, sizeof address).hash;
    struct tree_node **link = &tree->root;
    while (*link && (*link)->priority > node->priority)
        link = compare(key, *link) < 0 ? &(*link)->left : &(*link)->right;

    /* The subtree that was here is split by the key, into the node's two children. */
    struct tree_node *rest = *link, **less = &node->left, **greater = &node->right;
    *link = node;
    while (rest) {
        if (compare(key, rest) < 0) {
            *greater = rest;
            greater = &rest->left;
            rest = rest->left;
        } else {
            *less = rest;
            less = &rest->right;
            rest = rest->right;
        }
    }
    *less = *greater = NULL;
}

/* Puts the merge of a node's children in its place. */
static struct tree_node *unlink_node(struct tree_node **link)
{
    struct tree_node *node = *link;
    if (!node)
        return NULL;
    struct tree_node *less = node->left, *greater = node->right;
    while (less && greater) {
        if (less->priority > greater->priority) {
            *link = less;
            link = &less->right;
            less = less->right;
        } else {
            *link = greater;
            link = &greater->left;
            greater = greater->left;
        }
    }
    *link = less ? less : greater;
    return node;
}

struct tree_node *tree_remove(struct tree *tree, tree_compare *compare, const void *key)
{
    struct tree_node **link = &tree->root;
    for (int order; *link && (order = compare(key, *link)) != 0;)
        link = order < 0 ? &(*link)->left : &(*link)->right;
    return unlink_node(link);
}

struct tree_node *tree_pop(struct tree *tree)
{
    return unlink_node(&tree->root);
}

struct tree_node *tree_find(const struct tree *tree, tree_compare *compare, const void *key)
{
    struct tree_node *node = tree->root;
    for (int order; node && (order = compare(key, node)) != 0;)
        node = order < 0 ? node->left : node->right;
    return node;
}

struct tree_node *tree_after(const struct tree *tree, tree_compare *compare, const void *key)
{
    struct tree_node *found = NULL;
    for (struct tree_node *node = tree->root; node;) {
        if (compare(key, node) < 0) {
            found = node;
            node = node->left;
        } else {
            node = node->right;
        }
    }
    return found;
}

struct tree_node *tree_before(const struct tree *tree, tree_compare *compare, const void *key)
{
    struct tree_node *found = NULL;
    for (struct tree_node *node = tree->root; node;) {
        if (compare(key, node) > 0) {
            found = node;
            node = node->right;
        } else {
            node = node->left;
        }
    }
    return found;
}
