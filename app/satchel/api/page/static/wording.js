// Satchel's messages name the command that mends a failure. Here they name the page's control.

const CONTROLS = [
  [/pass --allow-http \(allow_http=True\)/, "tick “Allow plain HTTP” under More"],
  [/with --account NAME \(account=NAME\)/, "under More"],
  [/without --moved/, "without “The server has moved”"],
  [/with `satchel (login|join)`/, "under Account"],
  [/with `satchel accounts switch`/, "learner under Account"],
  [/address with --url/, "address below"],
  [/`satchel hub` prints it on the teacher's laptop/, "Your teacher sees it under Account"],
  [/`satchel hub` is running/, "the teacher's hub is running"],
  [/: `satchel hub invite \S+`/, ""],
  [/`satchel server answer` there/, "your teacher"],
  [/with `satchel unpack`/, "under Account"],
  [/Copy it again from `satchel server add-user`/, "Copy it again"],
  [/ \(--code CODE\)/, ""],
  [/ from `satchel server kit`/, ""],
];

export const inPageWords = (message) =>
  message && CONTROLS.reduce((text, [command, control]) => text.replace(command, control), message);
