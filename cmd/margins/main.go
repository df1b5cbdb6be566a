// Command margins derives the margins of deblurring from photos that have no blur to undo, which are its arguments.
// It prints the evidence that the search finds in each, and the margins that leave all of them alone.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"imgsep/imgio"
	"imgsep/pipeline"
)

// allowance is for photos that the corpus lacks.
const allowance = 1.05

// subjectAllowance is larger, since that evidence is the most among many places, and so varies more.
const subjectAllowance = 2

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: margins PHOTO...")
	}
	var most pipeline.DeblurEvidence
	var all []pipeline.DeblurEvidence
	for _, path := range os.Args[1:] {
		file, err := imgio.Read(path, imgio.ReadOptions{})
		if err != nil {
			log.Fatal(err)
		}
		result, err := pipeline.FitBlur(context.Background(), file.Pages[0], pipeline.DeblurOptions{})
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
		e := result.Evidence
		all = append(all, e)
		most = pipeline.DeblurEvidence{Shake: max(most.Shake, e.Shake), Defocus: max(most.Defocus, e.Defocus), Subject: max(most.Subject, e.Subject)}
		fmt.Fprintf(os.Stdout, "%6.3f %6.3f %5.2f %-10s %s\n", e.Shake, e.Defocus, e.Subject, result.Outcome, path)
	}
	// Shake and defocus count together, so a photo with some of each may need more room.
	scale := allowance
	for _, e := range all {
		if share := math.Hypot(max(e.Shake, 0)/most.Shake, e.Defocus/most.Defocus); allowance*share > scale { // false for the NaN of a kind with no evidence
			scale = allowance * share
		}
	}
	fmt.Fprintf(os.Stdout, "var margins = Evidence{Shake: %.3f, Defocus: %.3f, Subject: %.1f}\n", scale*most.Shake, scale*most.Defocus, subjectAllowance*most.Subject)
}
