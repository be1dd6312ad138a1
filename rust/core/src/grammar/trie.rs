//! A trie over the markers' literal prefixes, which narrows them to the few worth matching.

use std::collections::BTreeMap;

pub struct Trie {
    nodes: Vec<Node>,
}

/// Ordinary text must fail in the trie, so the first bytes are never skipped.
const ALWAYS_TESTED: usize = 4;

struct Node {
    /// The position of the byte that picks the next node.
    depth: usize,
    /// Per byte, the next node; 0 where there is none.
    edges: [u16; 256],
    /// The entries that the path to this node leaves possible.
    possible: Vec<u16>,
    /// Those of them that stay possible whatever byte follows.
    settled: Vec<u16>,
}

impl Trie {
    /// Each path is an entry's number and one of its prefixes.
    pub fn new(paths: &[(u16, &[u8])]) -> Self {
        let mut trie = Self { nodes: Vec::new() };
        trie.add_node(paths, 0, &[]);
        trie
    }

    fn add_node(&mut self, paths: &[(u16, &[u8])], depth: usize, inherited: &[u16]) -> u16 {
        // Bytes that all paths share tell no entries apart, and matching checks them anyway.
        let is_shared =
            |&at: &usize| paths.iter().all(|(_, path)| at < path.len() && path[at] == paths[0].1[at]);
        let depth = if depth < ALWAYS_TESTED {
            depth
        } else {
            depth + (depth..paths[0].1.len()).take_while(is_shared).count()
        };
        let with_inherited = |only_ended: bool| {
            let own =
                paths.iter().filter(|(_, path)| !only_ended || path.len() == depth).map(|(entry, _)| *entry);
            let mut entries: Vec<_> = own.chain(inherited.iter().copied()).collect();
            entries.sort_unstable();
            entries.dedup();
            entries
        };
        let possible = with_inherited(false);
        let is_leaf = possible.len() == 1 && depth >= ALWAYS_TESTED;
        let settled = with_inherited(!is_leaf);
        let node = self.nodes.len();
        self.nodes.push(Node { depth, edges: [0; 256], possible, settled: settled.clone() });
        let mut branches = BTreeMap::<u8, Vec<_>>::new();
        for &(entry, path) in paths.iter().filter(|(_, path)| !is_leaf && depth < path.len()) {
            branches.entry(path[depth]).or_default().push((entry, path));
        }
        for (byte, paths) in branches {
            self.nodes[node].edges[usize::from(byte)] = self.add_node(&paths, depth + 1, &settled);
        }
        u16::try_from(node).expect("the trie is small")
    }

    #[inline]
    pub fn candidates(&self, text: &[u8]) -> &[u16] {
        let mut node = &self.nodes[0];
        loop {
            match text.get(node.depth).map(|&byte| node.edges[usize::from(byte)]) {
                None => break &node.possible,
                Some(0) => break &node.settled,
                Some(next) => node = &self.nodes[usize::from(next)],
            }
        }
    }

    #[inline]
    pub fn may_start_with(&self, byte: u8) -> bool {
        self.nodes[0].edges[usize::from(byte)] != 0
    }
}
