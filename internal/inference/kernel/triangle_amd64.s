#include "go_asm.h"
#include "textflag.h"
#include "loop_amd64.h"

// EACH_ABOVE opens a loop down the finished rows, with R10 at the row and its
// entry above the pivot in Y4. NEXT_ABOVE closes it.
#define EACH_ABOVE(loop, test) \
	MOVQ SI, R10; \
	JMP  test; \
loop: \
	VBROADCASTSD (R10)(BX*8), Y4

#define NEXT_ABOVE(loop, test) \
	ADDQ R8, R10; \
test: \
	CMPQ R10, DI; \
	JNE  loop

// STORE divides entries by the pivot's root and writes them back.
#define STORE(offset, y) \
	VDIVPD  Y6, y, y; \
	VMOVUPD y, offset(DI)(AX*8)

// func choleskyAVX2(a *Matrix) bool
TEXT ·choleskyAVX2(SB), NOSPLIT, $0-9
	MOVQ   a+0(FP), AX
	MOVQ   Matrix_Data(AX), SI
	MOVQ   Matrix_Rows(AX), R9
	MOVQ   Matrix_Cols(AX), CX
	MOVQ   Matrix_Stride(AX), R8
	SHLQ   $3, R8
	MOVQ   SI, DI                // The pivot's row.
	XORQ   BX, BX                // The pivot's index.
	VXORPD X7, X7, X7

row:
	CMPQ         BX, R9
	JGE          done
	VMOVSD       (DI)(BX*8), X0
	EACH_ABOVE(pivot, pivotTest)
	VFNMADD231SD X4, X4, X0
	NEXT_ABOVE(pivot, pivotTest)
	VUCOMISD     X7, X0
	JLS          done            // Not positive, or NaN.
	VSQRTSD      X0, X0, X0
	VMOVSD       X0, (DI)(BX*8)
	VBROADCASTSD X0, Y6

	// Single entries come first, so that the vectors line up from row to row
	// and their loads are served from the stores just before.
	LEAQ 1(BX), AX

ones:
	MOVQ         CX, DX
	SUBQ         AX, DX
	TESTQ        $3, DX
	JZ           sixteens
	VMOVSD       (DI)(AX*8), X0
	EACH_ABOVE(above1, test1)
	VFNMADD231SD (R10)(AX*8), X4, X0
	NEXT_ABOVE(above1, test1)
	VDIVSD       X6, X0, X0
	VMOVSD       X0, (DI)(AX*8)
	INCQ         AX
	JMP          ones

sixteens:
	WHILE(16, by16, fours)
	VMOVUPD      (DI)(AX*8), Y0
	VMOVUPD      32(DI)(AX*8), Y1
	VMOVUPD      64(DI)(AX*8), Y2
	VMOVUPD      96(DI)(AX*8), Y3
	EACH_ABOVE(above16, test16)
	VFNMADD231PD (R10)(AX*8), Y4, Y0
	VFNMADD231PD 32(R10)(AX*8), Y4, Y1
	VFNMADD231PD 64(R10)(AX*8), Y4, Y2
	VFNMADD231PD 96(R10)(AX*8), Y4, Y3
	NEXT_ABOVE(above16, test16)
	STORE(0, Y0)
	STORE(32, Y1)
	STORE(64, Y2)
	STORE(96, Y3)
	NEXT(16, by16)

fours:
	WHILE(4, by4, nextRow)
	VMOVUPD      (DI)(AX*8), Y0
	EACH_ABOVE(above4, test4)
	VFNMADD231PD (R10)(AX*8), Y4, Y0
	NEXT_ABOVE(above4, test4)
	STORE(0, Y0)
	NEXT(4, by4)

nextRow:
	ADDQ R8, DI
	INCQ BX
	JMP  row

done:
	CMPQ  BX, R9
	SETGE ret+8(FP)
	VZEROUPPER
	RET
