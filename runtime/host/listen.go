package host

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/brinkcache/brink/runtime/settings"
)

// A PortInUseError says that something else listens where a node was to.
type PortInUseError struct {
	Address netip.AddrPort
	// Flag is the setting that chose the port.
	Flag string
}

func (e *PortInUseError) Error() string {
	return fmt.Sprintf("%s is already in use: stop what listens there, or choose another port with --%s", e.Address, e.Flag)
}

// listeners share one port, on each address that the node binds.
type listeners []*net.TCPListener

// openPorts listens, and accepts no one yet.
func (n *Node) openPorts() (err error) {
	n.onClose(func() {
		n.respPorts.close()
		n.httpPorts.close()
	})
	if n.respPorts, err = n.listen("port", n.settings.Get().Port); err != nil {
		return err
	}
	if n.httpPorts, err = n.listen("http-port", n.settings.Get().HTTPPort); err != nil {
		return err
	}
	return n.settings.Change(func(s *settings.Settings) error {
		s.Port, s.HTTPPort = n.respPorts.port(), n.httpPorts.port() // in case they were 0
		return nil
	})
}

// listen opens the port that a setting names. Port 0 is any free one.
func (n *Node) listen(setting string, port int) (opened listeners, err error) {
	if n.shut[setting] {
		return nil, nil
	}
	for _, address := range n.settings.Get().Bind {
		network := "tcp6"
		if address.IP.Is4() {
			network = "tcp4"
		}
		at := netip.AddrPortFrom(address.IP, uint16(port))
		var listener *net.TCPListener
		listener, err = net.ListenTCP(network, net.TCPAddrFromAddrPort(at))
		switch {
		case err == nil:
			opened = append(opened, listener)
			port = opened.port()
		case errors.Is(err, syscall.EADDRINUSE):
			opened.close()
			return nil, &PortInUseError{at, setting}
		case !address.Optional:
			opened.close()
			return nil, fmt.Errorf("%w: check --bind and --%s", err, setting)
		}
	}
	if len(opened) == 0 {
		return nil, fmt.Errorf("%w: check --bind and --%s", err, setting)
	}
	return opened, nil
}

func (l listeners) port() int {
	if len(l) == 0 {
		return 0
	}
	return l[0].Addr().(*net.TCPAddr).Port
}

func (l listeners) address() string {
	if len(l) == 0 {
		return ""
	}
	return l[0].Addr().String()
}

func (l listeners) close() {
	for _, listener := range l {
		_ = listener.Close()
	}
}
