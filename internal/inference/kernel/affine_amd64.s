#include "go_asm.h"
#include "textflag.h"
#include "loop_amd64.h"

DATA columnIndex<>+0(SB)/8, $0x0706050403020100
GLOBL columnIndex<>(SB), RODATA|NOPTR, $8

#define ACCUMULATE(offset, left, right) \
	VBROADCASTSD offset(R10), Y10; \
	VFMADD231PD  Y8, Y10, left; \
	VFMADD231PD  Y9, Y10, right

// STEP adds a column of the panel times the row of z in Y8 and Y9 to the tile,
// and loops while there are more.
#define STEP(loop) \
	ACCUMULATE(0, Y0, Y1); \
	ACCUMULATE(8, Y2, Y3); \
	ACCUMULATE(16, Y4, Y5); \
	ACCUMULATE(24, Y6, Y7); \
	ADDQ R8, R11; \
	ADDQ $32, R10; \
	CMPQ R10, R12; \
	JNE  loop

// A tile of 4 rows by 8 columns is summed in Y0–Y7 and scaled by Y12 and Y13.
// Y14 and Y15 mask the columns that exist, of which only the last tile has fewer.
//
// func multiplyPanelAVX2(dst, z *Matrix, a, offset, scale []float64)
TEXT ·multiplyPanelAVX2(SB), NOSPLIT, $0-88
	MOVQ     dst+0(FP), AX
	MOVQ     Matrix_Data(AX), DI
	MOVQ     Matrix_Rows(AX), R13
	MOVQ     Matrix_Cols(AX), CX   // The columns that remain.
	MOVQ     Matrix_Stride(AX), R9
	SHLQ     $3, R9
	MOVQ     z+8(FP), AX
	MOVQ     Matrix_Data(AX), SI
	MOVQ     Matrix_Stride(AX), R8
	SHLQ     $3, R8
	MOVQ     a_len+24(FP), R12
	SHLQ     $3, R12
	ADDQ     a_base+16(FP), R12
	MOVQ     offset_base+40(FP), BX
	MOVQ     scale_base+64(FP), DX

	MOVSD        $(1.0), X12
	VBROADCASTSD X12, Y12
	VMOVAPD      Y12, Y13
	VPCMPEQQ     Y14, Y14, Y14
	VPCMPEQQ     Y15, Y15, Y15

tile:
	ZERO4(Y0, Y1, Y2, Y3)
	ZERO4(Y4, Y5, Y6, Y7)
	MOVQ a_base+16(FP), R10
	MOVQ SI, R11
	CMPQ CX, $8
	JLT  narrow
	PCALIGN $32

wideStep:
	VMOVUPD (R11), Y8
	VMOVUPD 32(R11), Y9
	STEP(wideStep)

summed:
	TESTQ      DX, DX
	JZ         rows
	VMASKMOVPD (DX), Y14, Y12
	VMASKMOVPD 32(DX), Y15, Y13
	ADDQ       $64, DX

rows:
	MOVQ DI, R11
	XORQ AX, AX

row:
	TESTQ        BX, BX
	JZ           addToDst
	VBROADCASTSD (BX)(AX*8), Y10
	VMOVAPD      Y10, Y11

add:
	VFMADD231PD Y0, Y12, Y10
	VFMADD231PD Y1, Y13, Y11
	CMPQ        CX, $8
	JLT         narrowStore
	VMOVUPD     Y10, (R11)
	VMOVUPD     Y11, 32(R11)

stored:
	// The next row's sums move up to Y0 and Y1.
	VMOVAPD Y2, Y0
	VMOVAPD Y3, Y1
	VMOVAPD Y4, Y2
	VMOVAPD Y5, Y3
	VMOVAPD Y6, Y4
	VMOVAPD Y7, Y5
	ADDQ    R9, R11
	INCQ    AX
	CMPQ    AX, R13
	JLT     row

	ADDQ $64, DI
	ADDQ $64, SI
	SUBQ $8, CX
	JGT  tile
	VZEROUPPER
	RET

addToDst:
	VMASKMOVPD (R11), Y14, Y10
	VMASKMOVPD 32(R11), Y15, Y11
	JMP        add

narrow:
	VMOVQ        CX, X8
	VPBROADCASTQ X8, Y8
	VPMOVZXBQ    columnIndex<>+0(SB), Y14
	VPMOVZXBQ    columnIndex<>+4(SB), Y15
	VPCMPGTQ     Y14, Y8, Y14
	VPCMPGTQ     Y15, Y8, Y15

narrowStep:
	VMASKMOVPD (R11), Y14, Y8
	VMASKMOVPD 32(R11), Y15, Y9
	STEP(narrowStep)
	JMP        summed

narrowStore:
	VMASKMOVPD Y10, Y14, (R11)
	VMASKMOVPD Y11, Y15, 32(R11)
	JMP        stored
