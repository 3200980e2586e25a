// The frame that starts the workers. It has an origin of its own, with no storage, and its policy forbids every
// request. Workers inherit both. So the page hands them all that they need.

const workers = new Map();

function start({ id, parts }, port) {
  const address = URL.createObjectURL(parts.worker);
  const worker = new Worker(address);
  worker.onerror = (event) => parent.postMessage({ failed: id, message: event.message }, "*");
  worker.postMessage(parts, [port]);
  workers.set(id, { worker, address });
}

function end(id) {
  const { worker, address } = workers.get(id);
  worker.terminate();
  URL.revokeObjectURL(address);
  workers.delete(id);
}

// Framed by another site without the sandbox, this would run that site's code under our origin.
if (origin === "null") {
  onmessage = ({ source, data, ports }) => {
    if (source !== parent) return;
    if (data.parts) start(data, ports[0]);
    else end(data.id);
  };
}
