package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// These read Linux's /proc, and give zero elsewhere.

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

// cpuTicks returns the hundredths of a second that a process and its children have used.
func cpuTicks(pid int) (ticks int) {
	if stat := strings.Fields(procFile(pid, "stat")); len(stat) > 17 {
		for _, field := range stat[13:17] {
			spent, _ := strconv.Atoi(field)
			ticks += spent
		}
	}
	for child := range strings.FieldsSeq(procFile(pid, fmt.Sprintf("task/%d/children", pid))) {
		pid, _ := strconv.Atoi(child)
		ticks += cpuTicks(pid)
	}
	return ticks
}

// cost is what one request has taken in the latest turn, and the most memory of any turn.
type cost struct {
	each [5]int // µs of the three services and PostgreSQL, and bytes of WAL
	peak [3]int // MB
}

func (c cost) String() string {
	return fmt.Sprintf("persister %d µs, dispatcher %d µs, processor %d µs, PostgreSQL %d µs, %d bytes of WAL; peak memory of all turns %d, %d and %d MB",
		c.each[0], c.each[1], c.each[2], c.each[3], c.each[4], c.peak[0], c.peak[1], c.peak[2])
}

// meter returns a way to note what one request has cost since now.
func (b *bench) meter(t harness.T, lot *harness.Lot, requests int, c *cost) (stop func()) {
	pool := harness.Connect(t, lot.DatabaseURL)
	pids := []int{lot.Persister[0].PID(), lot.Dispatcher[0].PID(), lot.Processor[0].PID(), b.postgres.PID()}
	sample := func() (figures [5]int) {
		for i, pid := range pids {
			figures[i] = cpuTicks(pid) * 10_000
		}
		harness.Check(t, pool.QueryRow(background, `SELECT (pg_current_wal_lsn() - '0/0')::bigint`).Scan(&figures[4]))
		return figures
	}
	before := sample()
	return func() {
		for i, after := range sample() {
			c.each[i] = (after - before[i]) / requests
		}
		for i := range c.peak {
			c.peak[i] = max(c.peak[i], harness.PeakMemory(pids[i]))
		}
	}
}
