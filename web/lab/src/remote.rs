use std::marker::PhantomData;

use ctxscope_workers::{HandlerId, Worker, WorkerScope};

/// Stands for a worker that takes `I` and gives `O`, in the program that starts it. gloo names a protocol by its worker,
/// whose code that program must not link.
pub struct Remote<I, O>(PhantomData<(I, O)>);

impl<I, O> Worker for Remote<I, O> {
    type Message = ();
    type Input = I;
    type Output = O;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self(PhantomData)
    }

    fn update(&mut self, _: &WorkerScope<Self>, (): ()) {}

    fn received(&mut self, _: &WorkerScope<Self>, _: I, _: HandlerId) {}
}
