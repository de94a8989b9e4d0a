#include "go_asm.h"
#include "textflag.h"

#define ROTATE_LEFT(bits, y) \
	VPSLLQ $(bits), y, Y5; \
	VPSRLQ $(64-bits), y, y; \
	VPOR   Y5, y, y

// LAYER sets r to the layer that a lane's word chooses.
#define LAYER(lane, r) \
	MOVL (8*lane)(DX)(AX*8), r; \
	ANDL $(const_layers-1), r

// Two short loops keep more groups in flight than one long one.
//
// func proposeNormalsAVX2(l *lanes, dst []float64, words *batch, edge *[layers + 1]float64) (outside uint64)
TEXT ·proposeNormalsAVX2(SB), NOSPLIT, $0-56
	MOVQ         l+0(FP), BX
	MOVQ         dst_base+8(FP), DI
	MOVQ         dst_len+16(FP), R12
	MOVQ         words+32(FP), DX
	MOVQ         edge+40(FP), SI
	MOVSD        $(1.0), X13
	VBROADCASTSD X13, Y13
	VPCMPEQQ     Y14, Y14, Y14
	VPSLLQ       $63, Y14, Y14       // The sign bit.
	VMOVDQU      lanes_a(BX), Y0
	VMOVDQU      lanes_b(BX), Y1
	VMOVDQU      lanes_c(BX), Y2
	VMOVDQU      lanes_d(BX), Y3
	XORQ         AX, AX
	PCALIGN      $64

generate:
	VPADDQ  Y0, Y3, Y4
	ROTATE_LEFT(23, Y4)
	VPADDQ  Y0, Y4, Y4
	VMOVDQU Y4, (DX)(AX*8)
	VPSLLQ  $17, Y1, Y5
	VPXOR   Y0, Y2, Y2
	VPXOR   Y1, Y3, Y3
	VPXOR   Y2, Y1, Y1
	VPXOR   Y3, Y0, Y0
	VPXOR   Y5, Y2, Y2
	ROTATE_LEFT(45, Y3)
	ADDQ    $const_laneCount, AX
	CMPQ    AX, R12
	JLT     generate

	VMOVDQU Y0, lanes_a(BX)
	VMOVDQU Y1, lanes_b(BX)
	VMOVDQU Y2, lanes_c(BX)
	VMOVDQU Y3, lanes_d(BX)
	XORQ    AX, AX
	XORQ    BX, BX

propose:
	// A layer's edge and the next are adjacent, so four loads replace two slow gathers.
	LAYER(0, R8)
	LAYER(1, R9)
	LAYER(2, R10)
	LAYER(3, R11)
	VMOVUPD     (SI)(R8*8), X6
	VMOVUPD     (SI)(R9*8), X7
	VINSERTF128 $1, (SI)(R10*8), Y6, Y6
	VINSERTF128 $1, (SI)(R11*8), Y7, Y7
	VUNPCKLPD   Y7, Y6, Y8              // edge[layer]
	VUNPCKHPD   Y7, Y6, Y9              // edge[layer+1]

	// Under the exponent of 1 the top 52 bits are 1 + u, and fusing the
	// subtraction rounds u·edge once, as the scalar code does.
	VMOVDQU     (DX)(AX*8), Y4
	VPSRLQ      $12, Y4, Y5
	VPOR        Y13, Y5, Y5
	VFMSUB213PD Y8, Y8, Y5
	VCMPPD      $13, Y9, Y5, Y9 // x ≥ edge[layer+1]
	VMOVMSKPD   Y9, R8
	MOVQ        AX, CX
	SHLQ        CX, R8
	ORQ         R8, BX

	VPSLLQ  $52, Y4, Y4
	VPAND   Y14, Y4, Y4
	VPOR    Y4, Y5, Y5
	VMOVUPD Y5, (DI)(AX*8)
	ADDQ    $const_laneCount, AX
	CMPQ    AX, R12
	JLT     propose

	MOVQ BX, outside+48(FP)
	VZEROUPPER
	RET
