//! Work that is done on several cores at once, but for a last step that is done in order.
//!
//! Each thread takes that step for its own item, so the step can borrow from the item, which is still in its cache.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

/// More threads would only wait for their turns.
#[cfg(not(target_family = "wasm"))]
const MOST_THREADS: usize = 4;
/// Stands for an item's index once the work has stopped.
const STOPPED: usize = usize::MAX;

struct Queue<S> {
    state: Mutex<S>,
    /// The item whose turn it is. It changes only while `state` is locked.
    front: AtomicUsize,
    moved: Condvar,
}

/// An item's right to the state. Dropping it unused, as a panic does, stops the work.
pub struct Turn<'q, S> {
    queue: &'q Queue<S>,
    index: usize,
    next: usize,
}

/// `work` is given each index below `count`, a buffer that its thread keeps, and that item's turn. It must not start
/// parallel work of its own, since other threads may be waiting for it.
pub fn take_turns<S: Send>(count: usize, state: S, work: impl Fn(usize, &mut Vec<u8>, Turn<S>) + Sync) -> S {
    let queue = Queue { state: Mutex::new(state), front: AtomicUsize::new(0), moved: Condvar::new() };
    let claimed = AtomicUsize::new(0);
    on_threads(count, &|| {
        let mut buffer = Vec::new();
        while queue.front.load(Ordering::Relaxed) != STOPPED {
            let index = claimed.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                break;
            }
            work(index, &mut buffer, Turn { queue: &queue, index, next: STOPPED });
        }
    });
    queue.state.into_inner().expect("a panic does not get this far")
}

#[cfg(not(target_family = "wasm"))]
fn on_threads(most: usize, work: &(dyn Fn() + Sync)) {
    if most <= 1 {
        return work();
    }
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(MOST_THREADS).min(most) {
            scope.spawn(|_| work());
        }
        work();
    });
}

#[cfg(target_family = "wasm")]
fn on_threads(_most: usize, work: &(dyn Fn() + Sync)) {
    work();
}

impl<S> Turn<'_, S> {
    /// Waits for the items before this one. After a `step` that breaks, no other is taken.
    pub fn take(mut self, step: impl FnOnce(&mut S) -> ControlFlow<()>) {
        let Queue { state, front, moved } = self.queue;
        let front = || front.load(Ordering::Relaxed);
        let waited = state.lock().and_then(|state| moved.wait_while(state, |_| front() < self.index));
        if let Ok(mut state) = waited
            && front() == self.index
            && step(&mut state).is_continue()
        {
            self.next = self.index + 1;
        }
    }
}

impl<S> Drop for Turn<'_, S> {
    fn drop(&mut self) {
        let state = self.queue.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.queue.front.fetch_max(self.next, Ordering::Relaxed);
        drop(state);
        self.queue.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    fn steps_until(last: usize) -> Vec<usize> {
        take_turns(500, Vec::new(), |index, _, turn| {
            if index % 7 == 0 {
                std::thread::yield_now();
            }
            turn.take(|taken| {
                taken.push(index);
                if index == last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
        })
    }

    #[test]
    fn steps_are_taken_in_order_until_one_breaks() {
        assert_eq!(steps_until(usize::MAX), Vec::from_iter(0..500));
        assert_eq!(steps_until(123), Vec::from_iter(0..=123));
    }

    #[test]
    fn a_panic_leaves_no_thread_waiting() {
        for (before_turn, in_turn) in [(40, usize::MAX), (usize::MAX, 40)] {
            let work = |index: usize, _: &mut Vec<u8>, turn: Turn<()>| {
                assert_ne!(index, before_turn);
                turn.take(|()| {
                    assert_ne!(index, in_turn);
                    ControlFlow::Continue(())
                });
            };
            assert!(catch_unwind(|| take_turns(500, (), work)).is_err());
        }
    }
}
