// Checks a checkpoint and a proof with Go's own note and tlog packages.
//
//	check_with_sumdb key                        prints a new signer key and its verifier key
//	check_with_sumdb VERIFIER_KEY LOG PROOF     prints the tree's size and the number of rows proved
package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if os.Args[1] == "key" {
		signer, verifier, err := note.GenerateKey(rand.Reader, "example.com/audit")
		check(err)
		fmt.Println(signer, verifier)
		return
	}
	var proof struct {
		Checkpoint string
		Rows       []struct {
			Index int64
			Line  string
			Path  tlog.RecordProof
		}
	}
	check(json.Unmarshal(must(os.ReadFile(os.Args[3])), &proof))
	keys := note.VerifierList(must(note.NewVerifier(os.Args[1])))
	text := strings.Split(must(note.Open([]byte(proof.Checkpoint), keys)).Text, "\n")
	size, root := must(strconv.ParseInt(text[1], 10, 64)), must(tlog.ParseHash(text[2]))

	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	for index, line := range bytes.Split(must(os.ReadFile(os.Args[2])), []byte("\n"))[:size] {
		stored = append(stored, must(tlog.StoredHashes(int64(index), line, reader))...)
	}
	if must(tlog.TreeHash(size, reader)) != root {
		log.Fatal("the log has another root")
	}
	for _, row := range proof.Rows {
		check(tlog.CheckRecord(row.Path, size, root, row.Index, tlog.RecordHash([]byte(row.Line))))
	}
	fmt.Println(size, len(proof.Rows))
}
