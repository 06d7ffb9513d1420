//! A platform whose network is a function, and whose clock moves only while it sleeps.

use std::cell::{Cell, RefCell};

use async_trait::async_trait;
use ctxscope_recall::Platform;
use http::{Request, Response};

/// 2027-01-15T08:00:00Z
pub const START: f64 = 1.8e9;

pub type Exchange = Result<Response<String>, String>;
/// It is given the request's number, from 1.
type Respond = dyn Fn(&Request<String>, usize) -> Exchange;

pub struct Network {
    respond: Box<Respond>,
    pub requests: RefCell<Vec<Request<String>>>,
    pub waits: RefCell<Vec<f64>>,
    clock: Cell<f64>,
}

impl Network {
    pub fn new(respond: impl Fn(&Request<String>, usize) -> Exchange + 'static) -> Self {
        Self {
            respond: Box::new(respond),
            requests: RefCell::default(),
            waits: RefCell::default(),
            clock: Cell::new(START),
        }
    }
}

pub fn response(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Exchange {
    let mut response = Response::builder().status(status);
    for &(name, value) in headers {
        response = response.header(name, value);
    }
    Ok(response.body(body.to_string()).unwrap())
}

#[async_trait(?Send)]
impl Platform for Network {
    fn now(&self) -> f64 {
        self.clock.get()
    }

    async fn sleep(&self, seconds: f64) {
        self.waits.borrow_mut().push(seconds);
        self.clock.set(self.clock.get() + seconds);
    }

    async fn send(&self, request: Request<String>) -> Exchange {
        self.requests.borrow_mut().push(request.clone());
        (self.respond)(&request, self.requests.borrow().len())
    }
}
