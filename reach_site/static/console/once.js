// The page answers a POST that issued a secret. Made a GET, a reload does not issue another.
history.replaceState(null, "", location.href);
