//! Charges for the last tokens of many prompts that share their starts, without walking each prompt.

use ctxscope_core::{ContextId, EMPTY};

#[derive(Clone, Copy, Default)]
struct Node {
    parent: ContextId,
    /// A further ancestor, spaced so that any is reached in a logarithmic number of steps.
    jump: ContextId,
    level: usize,
    /// The tokens of the context that ends with it.
    depth: i64,
    /// Charged to it and all its ancestors; and to it alone.
    inherited: f64,
    own: f64,
}

pub struct Suffixes(Vec<Node>);

impl Suffixes {
    /// Takes the parent and the size of each node after the root. A parent comes before its children.
    pub fn new(tree: impl Iterator<Item = (ContextId, i64)>) -> Self {
        let mut nodes = vec![Node::default()];
        for (parent, tokens) in tree {
            let (above, far) = (nodes[parent], nodes[nodes[parent].jump]);
            let is_even = above.level - far.level == far.level - nodes[far.jump].level;
            let jump = if is_even { far.jump } else { parent };
            nodes.push(Node {
                parent,
                jump,
                level: above.level + 1,
                depth: above.depth + tokens,
                ..Node::default()
            });
        }
        Self(nodes)
    }

    /// Charges `rate` for each of the context's last `tokens`, and returns how many of those it does not have.
    pub fn charge(&mut self, context: ContextId, tokens: i64, rate: f64) -> i64 {
        let nodes = &mut self.0;
        let start = nodes[context].depth - tokens;
        if tokens <= 0 || context == EMPTY {
            return tokens;
        }
        nodes[context].inherited += rate;
        if start < 0 {
            return -start;
        }
        let mut first = context;
        while let Some(earlier) =
            [nodes[first].jump, nodes[first].parent].into_iter().find(|&node| nodes[node].depth > start)
        {
            first = earlier;
        }
        let size = nodes[first].depth - nodes[nodes[first].parent].depth;
        nodes[first].inherited -= rate;
        nodes[first].own += rate * (nodes[first].depth - start) as f64 / size as f64;
        0
    }

    /// By node: what one of its tokens was charged, on average.
    pub fn rates(mut self) -> Vec<f64> {
        for id in (1..self.0.len()).rev() {
            let Node { parent, inherited, .. } = self.0[id];
            self.0[parent].inherited += inherited;
        }
        self.0.iter().map(|node| (node.inherited + node.own).max(0.0)).collect()
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn it_charges_what_a_walk_would(
        steps in proptest::collection::vec((0..3_usize, 0..9_i64), 1..80),
        charges in proptest::collection::vec((0..80_usize, 0..200_i64), 1..20),
    ) {
        let tree: Vec<_> = steps.iter().enumerate().map(|(last, &(back, tokens))| (last.saturating_sub(back), tokens)).collect();
        let (mut fast, mut slow) = (Suffixes::new(tree.iter().copied()), vec![0; tree.len() + 1]);
        for (context, tokens) in charges {
            let (mut node, mut left) = (context % slow.len(), tokens);
            let lacking = fast.charge(node, tokens, 1.0);
            while node != EMPTY {
                let (parent, size) = tree[node - 1];
                slow[node] += size.min(left);
                (node, left) = (parent, (left - size).max(0));
            }
            proptest::prop_assert_eq!(lacking, left);
        }
        for ((rate, charged), (_, size)) in fast.rates().into_iter().zip(slow).skip(1).zip(tree) {
            proptest::prop_assert!((rate * size as f64 - charged as f64).abs() < 1e-9);
        }
    }
}
