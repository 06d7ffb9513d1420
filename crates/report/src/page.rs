//! What the viewer draws. Calls travel as short tuples, since a run can have tens of thousands.

use ctxscope_core::{Basis, Bucket, Buckets, Excerpts, Figure, Result, Transcript};
use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::run::Report;

/// The main thread's billed input, known before anything is tokenized.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub billed: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// Without its calls.
    pub report: Report,
    /// By thread, then by call.
    pub series: Vec<Vec<Point>>,
}

/// A call's turn, its input and the basis of that, its buckets in the order of [`Bucket::ALL`], the fixed
/// part of the first of those, and its use of the cache.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point(
    pub usize,
    pub i64,
    pub Basis,
    pub [i64; Bucket::ALL.len()],
    pub i64,
    pub Option<CachePoint>,
);

/// Tokens read, written and uncached; and for a break, the tokens lost and whether that was avoidable.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CachePoint(pub [u64; 3], pub Option<(i64, bool)>);

impl Preview {
    pub fn new(transcript: &Transcript) -> Self {
        let calls = transcript.threads.first().map_or(&[][..], |thread| &thread.calls);
        Self { billed: calls.iter().map(|&call| transcript.calls[call].billed().unwrap_or(0)).collect() }
    }
}

impl Analysis<'_> {
    pub fn overview(&self, limit: Option<u64>, excerpts: &mut Excerpts) -> Result<Overview> {
        let series = self.transcript.threads.iter().map(|thread| {
            let fixed_gap = self.fixed_gap(thread);
            let point = |&call: &usize| {
                let (window, buckets) = (self.window(call), self.buckets(call));
                let cache = self.cache.calls[call].as_ref().map(|cache| {
                    let broke = cache.broke.as_ref().map(|broke| (broke.lost_tokens, broke.avoidable));
                    CachePoint([cache.read_tokens, cache.write_tokens, cache.uncached_tokens], broke)
                });
                let fixed = buckets.not_in_log.clamp(0, fixed_gap);
                Point(
                    self.places[call].turn,
                    window.tokens,
                    window.basis,
                    Bucket::ALL.map(|b| buckets[b]),
                    fixed,
                    cache,
                )
            };
            thread.calls.iter().map(point).collect()
        });
        Ok(Overview { series: series.collect(), report: self.report_without_calls(limit, Some(excerpts))? })
    }
}

impl Point {
    /// A call of a replay, in which all that is not in the log is a fixed prefix.
    pub fn replayed(buckets: &Buckets) -> Self {
        Self(
            0,
            buckets.total(),
            Basis::Estimated,
            Bucket::ALL.map(|bucket| buckets[bucket]),
            buckets.not_in_log.max(0),
            None,
        )
    }

    pub fn turn(&self) -> usize {
        self.0
    }

    pub fn window(&self) -> Figure {
        Figure { tokens: self.1, basis: self.2 }
    }

    pub fn size(&self, bucket: Bucket) -> i64 {
        self.3[bucket as usize]
    }

    pub fn cache(&self) -> Option<CachePoint> {
        self.5
    }

    pub fn fixed_gap(&self) -> i64 {
        self.4
    }
}
