package engine

// ExpireAt gives an existing key a deadline that a command asked for, with
// Redis's events. If the deadline has passed, the key expires now.
func (k *Key) ExpireAt(deadline int64) {
	if k.tx.Passed(deadline) {
		k.ExpireNow()
		return
	}
	k.SetDeadline(deadline)
	k.Notify(EventGeneric, "expire")
}

// ExpireNow deletes the key, if it exists, as one whose time has come.
func (k *Key) ExpireNow() {
	if k.Delete() {
		k.tx.Count(Expired, 1)
		k.Notify(EventExpired, "expired")
	}
}

// Persist removes the key's deadline, with Redis's event, and reports whether it had one.
func (k *Key) Persist() bool {
	if !k.Exists() || k.Deadline() == NoDeadline {
		return false
	}
	k.SetDeadline(NoDeadline)
	k.Notify(EventGeneric, "persist")
	return true
}
