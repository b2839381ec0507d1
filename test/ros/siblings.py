"""The nodes that `Site.node_processes` leaves out, since a graph works without them."""


def sibling_process(site, name):
    siblings = site.node_processes()["tracker"].parent().children()
    return next(process for process in siblings if process.name() == name)
